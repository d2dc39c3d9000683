"""What every family needs: input checks, parameter constraints, configuration and threads."""
