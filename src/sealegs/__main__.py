from sealegs.cli.app import main

main()
