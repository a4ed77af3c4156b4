package reactions

// JoinTerm has the reactor start its goroutines in the term's group. It is called before the first record.
func (s *Service) JoinTerm() { s.reactor.Tasks = s.tasks }
