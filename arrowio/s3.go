package arrowio

// This import enables s3:// paths in the whole program, for package model too.
import _ "github.com/arrowfit/arrowfit/internal/storage/s3"
