"""The programs that act as the agent."""
