"""Whatever needs a truth and runs a method: fitting costs, tuning parameters and preparing annotations."""
