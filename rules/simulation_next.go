package rules

// Next returns the time at which Advance has something to do, or 0.
func (s *Simulation) Next() int64 { return s.engine.Next() }
