"""The sparse grid combination technique: a task solves one component grid."""
