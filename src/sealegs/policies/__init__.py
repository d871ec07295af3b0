"""Networks, action distributions and observation encoding.

Everything that acts is written once against an array namespace `xp`: NumPy on the host, where a
call costs least, and `jax.numpy` inside compiled code.
"""
