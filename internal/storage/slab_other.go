//go:build !linux

package storage

func mapSlab(size int) ([]byte, error) { return make([]byte, size), nil }

func unmapSlab([]byte) error { return nil }
