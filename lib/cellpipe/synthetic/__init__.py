"""Made-up data with a known truth: damaged masks, the robustness sweep and rendered images."""
