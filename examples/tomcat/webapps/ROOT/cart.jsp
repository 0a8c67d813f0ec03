<%@ page session="false" %>
<%!
long items;

synchronized long add(int count) {
    return items += count;
}
%>
The cart has <%= add(Integer.parseInt(request.getQueryString())) %> items.
