"""What policies are told of the future, and forecasters of the past."""
