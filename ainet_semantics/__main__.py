from ainet.cli import main

main()
