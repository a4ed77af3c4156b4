package record

// Waves is how far one attempt of a step with "waves" has come. Each wave is a job of its own.
type Waves struct {
	// Minions holds each wave's targets. It is nil in a record that only adds to the one before: see Step.Since.
	Minions [][]string `cbor:"1,keyasint,omitempty"`
	// Begun counts the waves that have begun, and Ended holds those that have ended.
	Begun int       `cbor:"2,keyasint,omitempty"`
	Ended []WaveEnd `cbor:"3,keyasint,omitempty"`
	// Failures counts the minions so far that count against allow_fail.
	Failures int `cbor:"4,keyasint,omitempty"`
	// Over is set once no further wave will begin.
	Over bool `cbor:"5,keyasint,omitempty"`
}

// WaveEnd is what became of a wave.
type WaveEnd struct {
	Status string `cbor:"1,keyasint"`
	// Jobs are the wave's job, and then that of its fail_function. If there is none, Refusal says why.
	Jobs    []string `cbor:"2,keyasint,omitempty"`
	Refusal string   `cbor:"3,keyasint,omitempty"`
}

// Since returns the record that takes a step from its previous state, which may be nil, to this one. It leaves out the
// waves that the previous state has, so that the log grows with the number of waves and not with its square.
func (s *Step) Since(previous *Step) *Step {
	if s.Waves == nil || s.Result != nil || previous == nil || previous.Waves == nil || previous.Attempt != s.Attempt {
		return s
	}
	change := *s
	change.Waves = new(*s.Waves)
	change.Waves.Minions, change.Reached = nil, nil
	change.Waves.Ended = s.Waves.Ended[len(previous.Waves.Ended):]
	return &change
}

// After is the reverse of Since: it returns the whole state that a record leaves a step in.
func (s *Step) After(previous *Step) *Step {
	if s.Waves == nil || s.Waves.Minions != nil || previous == nil || previous.Waves == nil {
		return s
	}
	whole := *s
	whole.Waves = new(*s.Waves)
	whole.Waves.Minions, whole.Reached = previous.Waves.Minions, previous.Reached
	whole.Waves.Ended = append(previous.Waves.Ended, s.Waves.Ended...)
	return &whole
}
