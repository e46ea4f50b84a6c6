"""DQN with a loss that suits the mean-variance reward."""

import torch
from stable_baselines3 import DQN


class SquaredLossDQN(DQN):
    """DQN, fitted by squared error in place of the Huber loss.

    A risky arm's mean-variance reward is mostly good and now and then very bad. The Huber loss plays down such
    outliers, so it learns something near the median, overlooks much of the variance, and prefers the risky arm.
    """

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        optimizer = self.policy.optimizer
        self.policy.set_training_mode(True)
        self._update_learning_rate(optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, self.get_vec_normalize_env())
            with torch.no_grad():
                future = self.q_net_target(batch.next_observations).amax(dim=1, keepdim=True) * (1 - batch.dones)
            discount = getattr(batch, "discounts", None)  # set only for returns over several steps
            targets = batch.rewards + (self.gamma if discount is None else discount) * future
            values = self.q_net(batch.observations).gather(1, batch.actions.long())
            optimizer.zero_grad()
            (values - targets).square().mean().backward()
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            optimizer.step()
