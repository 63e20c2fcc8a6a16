"""Neural nets, trained and run on the device."""
