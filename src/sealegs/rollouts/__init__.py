"""One step of acting, and the drivers that repeat it to collect rollouts for a learner."""
