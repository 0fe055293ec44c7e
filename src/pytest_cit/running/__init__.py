"""Running tests on products: the controller, its jobs, and applying a product."""
