extends: scratch-database
harm: none
