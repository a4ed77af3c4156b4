package beacons

// CheckBuiltIn returns what is wrong with the configuration of a built-in beacon. It loads no custom one.
func CheckBuiltIn(name string, written any) error {
	b, err := parse(name, written)
	if err == nil {
		_, err = b.builtIn(func(string) {})
	}
	return err
}
