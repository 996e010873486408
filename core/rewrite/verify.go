package rewrite

func (l *link) verify() error { return nil }
