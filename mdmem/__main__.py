from mdmem.cli.entry import main

main()
