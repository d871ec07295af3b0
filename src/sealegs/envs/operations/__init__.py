"""Two warehouses that never close: `sealegs/Outbound-v0` and `sealegs/Inbound-v0`.

Their state and arithmetic are whole numbers, with fractions kept in percent. So nothing is lost to
rounding, and no compiler's reordering of a sum can send two runs of one seed apart.
"""
