"""Other libraries' modules as pure functions of their weights. Each is imported only when met."""
