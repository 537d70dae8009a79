#!/usr/bin/env node
const { existsSync } = require('node:fs');

// An install with scripts turned off has not been built.
require(existsSync(`${__dirname}/../dist/main.cjs`) ? '../dist/main.cjs' : './unbuilt.js');
