install(FILES barlease.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME barlease)
install(FILES barlease.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _barlease)
install(FILES barlease.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
