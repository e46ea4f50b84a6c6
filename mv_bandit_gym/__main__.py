from mv_bandit_gym.cli import main

main()
