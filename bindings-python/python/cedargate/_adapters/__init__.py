"""One package for each framework. Each translates that framework's events, and imports no other framework."""
