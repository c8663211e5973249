configure_file(mvx.h ${MVX_LIB_DIR}/include/mvx.h COPYONLY)
