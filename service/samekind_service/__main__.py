from samekind_service.cli import main

main()
