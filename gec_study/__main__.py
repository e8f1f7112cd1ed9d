from gec_study.cli.main import main

main()
