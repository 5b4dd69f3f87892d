"""Pan-tilt heads on a serial line. Programs use `guard.GuardedHead`."""
