"""Quiz bowl: two players hear a question word by word and decide when to buzz."""
