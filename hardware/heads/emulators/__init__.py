"""Each kind of head, emulated on a pseudo-terminal. `choice.emulate` starts one."""
