from mdmem.cli.main import main

main()
