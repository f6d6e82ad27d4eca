"""Programs that the runner copies into the services' container. They import nothing of evalop's."""
