from wsearch.cli import main

main()
