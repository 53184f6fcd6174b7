"""Q-networks that model an opponent, and the SB3 policies around them."""
