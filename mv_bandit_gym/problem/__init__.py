"""What is played: arms, a risk tolerance and a horizon, with the regret and the theory that go with them."""
