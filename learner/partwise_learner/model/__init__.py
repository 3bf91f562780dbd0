"""The part model: pose, coarse-to-fine matching, salience, consensus and convergence."""
