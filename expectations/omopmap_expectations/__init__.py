"""Great Expectations suites: frames in, findings out."""
