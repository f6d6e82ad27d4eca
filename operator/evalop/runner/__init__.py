"""The trusted container of a trial: it drives the agent, keeps the clock and ships the trace."""
