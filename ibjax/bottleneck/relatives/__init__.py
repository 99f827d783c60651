"""Problems that are close to the bottleneck."""
