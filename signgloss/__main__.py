from signgloss.cli import main

main()
