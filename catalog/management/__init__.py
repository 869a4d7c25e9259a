"""The app's additions to `opmatrix manage`."""
