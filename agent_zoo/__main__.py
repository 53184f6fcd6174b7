from agent_zoo.cli.main import main

main()
