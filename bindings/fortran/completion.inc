! A call's last three arguments. Without the first two it is complete on return.
type(mullion_request), target, optional :: request
type(c_ptr), intent(in), optional :: stream
integer, intent(out), optional :: status
