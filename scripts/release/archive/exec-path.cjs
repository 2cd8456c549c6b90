// Node was started through the dynamic loader and takes that for itself. Its children have to go through the launcher.
process.execPath = `${__dirname}/node`;
