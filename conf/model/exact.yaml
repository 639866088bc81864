exact: {}
