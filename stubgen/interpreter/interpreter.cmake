if(NOT IS_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/${processor})
  target_sources(stubgen_objects PRIVATE ${CMAKE_CURRENT_LIST_DIR}/no_templates/templates.c)
endif()
