package pyre

// Any reports whether an item passes a test that may run out of time. It ends at the first error, so that a time-out is
// never taken for "no match" and is waited for only once.
func Any[T any](items []T, test func(T) (bool, error)) (bool, error) {
	for _, item := range items {
		if passed, err := test(item); passed || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// Matches reports whether text begins with a match.
func (re *Regexp) Matches(text string) (bool, error) {
	match, err := re.Match(text)
	return match != nil, err
}
