package e2e

func doomedMaster() {}
