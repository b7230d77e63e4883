from nudgenet.cli import main

main()
