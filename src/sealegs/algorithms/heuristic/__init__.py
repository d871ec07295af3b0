"""The rules that an operations engineer would try first, as a backend that learns nothing."""
